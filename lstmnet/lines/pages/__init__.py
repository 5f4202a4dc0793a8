"""Lines that are part of a page image, and the PAGE and ALTO files that say where they lie."""
