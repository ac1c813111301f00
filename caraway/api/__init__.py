"""What `import caraway` offers. Each name is listed in caraway/__init__.py."""
