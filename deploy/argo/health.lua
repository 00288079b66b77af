-- Argo CD's health check for every kind of job that Trainyard serves.
local run = obj.status ~= nil and obj.status.run or nil
if run == nil or run.phase == nil then
  return {status = "Progressing", message = "Waiting for Trainyard"}
end

local healthOf = {Succeeded = "Healthy", Failed = "Degraded", Suspended = "Suspended"}
return {status = healthOf[run.phase] or "Progressing", message = run.message or run.phase}
