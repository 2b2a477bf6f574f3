# No data augmentation.
