wrk.method = "POST"
wrk.headers["Content-Type"] = "application/json"
wrk.body = '{"customer":"c-1042","currency":"EUR","prices":[12.5,3,7.25]}'
