"""What the cloud stores: open searches, the site model and the ledger of erasures."""
