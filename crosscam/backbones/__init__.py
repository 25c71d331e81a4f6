"""Backbones: models that turn a crop into an embedding, behind one interface."""

from crosscam.backbones.base import Backbone
from crosscam.backbones.config import BackboneConfig, Preprocessing
from crosscam.backbones.loading import load_backbone

__all__ = ["Backbone", "BackboneConfig", "Preprocessing", "load_backbone"]
