// Pooling, resizing and normalisation.
