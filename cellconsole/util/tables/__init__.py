"""The plain reading of a file into a table of cells. What the cells mean is for the caller to say."""
