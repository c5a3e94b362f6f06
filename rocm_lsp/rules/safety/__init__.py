"""What a fix has to know of the whole project before it may call itself safe."""
