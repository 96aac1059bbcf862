"""`compare`: whether a device's outputs are a legal result of a kernel, and whose fault it is if not."""
