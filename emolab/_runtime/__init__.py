"""Services for every layer: parallel work, progress, memory, files and digests."""
