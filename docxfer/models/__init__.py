"""Models on disk: checkpoints from Hugging Face, and the folders that docxfer stores."""
