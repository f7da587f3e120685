-- sysbench's oltp_write_only, which also counts each commit in the database and, once it is
-- acknowledged, on standard output: sysbench itself reports nothing when its server dies.
require("oltp_write_only")

local plain_commit = commit

function commit()
   con:query("UPDATE counted SET commits = commits + 1 WHERE client = " .. sysbench.tid)
   plain_commit()
   io.stdout:write("committed " .. sysbench.tid .. "\n")
   io.stdout:flush()
end
