global:
  team: sales
