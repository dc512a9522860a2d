profile: staging
