"""Amazon Forecast's formats: its data sets as a project file, and our results in its layout."""
