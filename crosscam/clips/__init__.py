"""The video that a camera keeps of its visits, as short segments that overlapping visits share."""
