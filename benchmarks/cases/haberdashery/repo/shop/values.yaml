global:
  team: retail
