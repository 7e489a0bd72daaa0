"""What training needs besides a network: input checks, rates, binary points and warnings."""
