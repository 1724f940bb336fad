COST = {"base": 10, "ours": 5}
