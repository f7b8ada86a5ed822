"""Sources of panels, and all that reads, vets and prepares them."""
