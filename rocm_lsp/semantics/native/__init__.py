"""What the HIP compiler sees of a CUDA source, once hipify and the preprocessor are done."""
