"""What training needs beside a network: checks, schedules, binary points and warnings."""
