load_from:
  - python_module:
      module_name: nightcast.assets.location
      location_name: nightcast
