"""What is made from a publication, or sent to its owner: what-ifs, the report, exports and alarms."""
