log() { echo "$(date +%FT%T.000Z) $1 1 --- [main] $2"; }
log " INFO" "c.g.kiln.SchedulerApplication : The following 1 profile is active: \"$PROFILE\""
for key in KILN_COUNT ANNEAL_PROFILE; do
  if ! env | grep -q "^$key="; then
    log ERROR "o.s.boot.SpringApplication : Application run failed"
    echo "java.lang.IllegalArgumentException: Could not resolve placeholder '$key' in value \"\${$key}\""
    exit 1
  fi
done
mkdir -p /tmp/web
echo "kilns=$KILN_COUNT anneal=$ANNEAL_PROFILE night=${NIGHT_TARIFF:-false}" > /tmp/web/plan
log " INFO" "c.g.kiln.SchedulerApplication : Started SchedulerApplication on port 8080"
exec httpd -f -p 8080 -h /tmp/web
