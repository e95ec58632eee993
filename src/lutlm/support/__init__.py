"""What any part may need: arrays, atomic files, memory estimates and the native module."""
