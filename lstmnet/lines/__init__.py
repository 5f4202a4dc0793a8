"""Line images and their text: finding, reading, normalizing, encoding and making them."""
