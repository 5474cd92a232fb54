"""From compiled functions to an Image, and from an Image to an ELF file and back."""
