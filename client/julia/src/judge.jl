# Julia only takes the samples. `looptune judge` compares results, runs the race and decides what wins, by the daemon's own rules.

struct Judge
    process::Base.Process
end

function reply_of(process::Base.Process)::Any
    line = readline(process)
    return isempty(line) ? error("`$(looptune()) judge` failed; it must be of this package's release") : from_json(line)
end

"Calls `body` with a judge. Until it returns, no other looptune of this user's times anything."
function with_judge(body::Function)::Any
    process = open(`$(looptune()) judge`, "r+")
    try
        # It answers once it holds the timing gate.
        reply_of(process)
        return body(Judge(process))
    finally
        close(process)
    end
end

function ask(judge::Judge, @nospecialize(request::NamedTuple))::Any
    println(judge.process, to_json(request))
    return reply_of(judge.process)
end
