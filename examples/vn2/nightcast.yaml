# Weekly orders for 599 products in shops, by the rules of the VN2 Inventory Planning Challenge.
# Data: N. Vandeput (2025), SupChains, CC BY 4.0. `python prepare.py FOLDER` writes the files from the challenge's.
name: vn2
frequency: W
horizon: 3                  # the lead time, and the week that the order is for
sources:
  - path: sales.parquet
    id: [Store, Product]
    time: week
    target: sales
    available: in_stock     # An empty shelf says nothing about demand.
  - path: master.csv
    id: [Store, Product]
    static: [ProductGroup, Department]
    categorical: [ProductGroup, Department]
replenishment:
  stock: {path: stock.csv, quantity: on_hand}
  open_orders: {path: open_orders.csv, time: arrives, quantity: quantity}
  lead_time: 2
  holding_cost: 0.2
  shortage_cost: 1
