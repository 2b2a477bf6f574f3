"""Documents that stand by themselves, and can be sent to a co-author as they are."""
