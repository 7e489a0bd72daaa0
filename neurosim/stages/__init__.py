"""What stands before a learner, and turns consecutive readings into its samples."""
