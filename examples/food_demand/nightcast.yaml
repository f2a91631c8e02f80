# Weekly orders of each meal from each centre of a meal delivery firm.
# Data: the Genpact Machine Learning Hackathon ("Food Demand Forecasting") on Analytics Vidhya. Put its first
# eleven weeks, as weeks_1_to_11.csv.gz, and its two tables of centres and meals beside this file.
#
# Time is a plain week number, so the forecast is for weeks 12 and 13. Their prices and promotions
# are not in the file, so these are listed under `past`. With a plan for them, they would be `known`.
name: food_demand
frequency: W
horizon: 2
sources:
  - path: weeks_1_to_11.csv.gz
    id: [center_id, meal_id]
    time: week
    target: num_orders
    past: [base_price, checkout_price, emailer_for_promotion, homepage_featured]
  - path: fulfilment_center_info.csv
    id: [center_id]
    static: [center_type, op_area]
  - path: meal_info.csv
    id: [meal_id]
    static: [category, cuisine]
