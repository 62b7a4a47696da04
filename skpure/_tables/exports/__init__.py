"""What plate readers export: grids and lists of wells, amid other text."""
