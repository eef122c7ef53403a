name: every-fault
description: Each kind of fault, with each key of a plan.
faults:
  - {inject: registry-error, name: token, status: 401, match: {endpoint: token, repository: app, nth: 2}, end: never}
  - {inject: registry-slow, delay: 1s, start: startup, end: {duration: 3s}}
  - {inject: latency, link: registry, delay: 300ms, jitter: 10ms, start: {step: 2}, end: {duration: 1m}}
  - {inject: stall, start: {after: token}, end: {event: {wait: pods/a, for: create}}}
  - {inject: reset, start: {request: {verb: write}}, end: {count: 1}}
  - {inject: outage, start: {event: {wait: pods, for: condition=Ready, selector: a=b}}, end: {duration: 1s}}
  - {inject: webhook-down, end: {duration: 1s}}
  - {inject: webhook-slow, delay: 1s, end: {duration: 1s}}
  - {inject: conflict, end: {count: 1, per: resource}}
  - {inject: already-exists, end: {count: 1}}
  - {inject: quota-conflict, end: {count: 1}}
  - inject: error
    status: 429
    plain: true
    retry_after: 2
    match: {verb: [update, read], resource: deploy, subresource: status, name: web-*, component: app, body: "jsonpath={.spec.replicas}=2", nth: 3}
    end: {count: 2}
  - {inject: lost-reply, end: {count: 1}}
  - {inject: watch-hold, only_written: true, end: {duration: 1s}}
  - {inject: watch-lag, delay: 1s, end: {duration: 1s}}
  - {inject: watch-cut, end: {count: 1}}
  - {inject: watch-expire, end: {count: 1}}
  - {inject: watch-silent, end: {duration: 1s}}
  - {inject: crash, end: {count: 1}}
  - {inject: delete, of: [configmaps], start: done}
  - {inject: edit, of: configmaps/a, with: {data: {a: b}}}
