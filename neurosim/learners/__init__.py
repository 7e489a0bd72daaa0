"""The learners: scikit-learn estimators that wire parts into a network."""
