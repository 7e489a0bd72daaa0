"""The notation in which parts write their arithmetic, and the formats that follow from it."""
