"""What reports and pictures share."""
