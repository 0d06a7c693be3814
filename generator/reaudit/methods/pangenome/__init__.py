"""Gene content against environment, traits and functional categories."""
