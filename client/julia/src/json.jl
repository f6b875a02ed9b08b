# As much of JSON as looptune's requests and answers need. The standard library has none.

function write_json(io::IOBuffer, @nospecialize(value::Any))::Nothing
    if value isa String
        print(io, '"', replace(value, r"[\"\\\x00-\x1f]" => each -> "\\u" * string(UInt16(each[1]); base=16, pad=4)), '"')
    elseif value isa Vector || value isa NamedTuple
        print(io, value isa Vector ? '[' : '{')
        for at in 1:(value isa Vector ? length(value)::Int : nfields(value))
            at > 1 && print(io, ',')
            value isa Vector || print(io, '"', fieldname(typeof(value), at)::Symbol, "\":")
            write_json(io, value isa Vector ? value[at] : getfield(value, at))
        end
        print(io, value isa Vector ? ']' : '}')
    else
        print(io, value::Real)
    end
    return nothing
end

function to_json(@nospecialize(value::Any))::String
    io = IOBuffer()
    write_json(io, value)
    return String(take!(io))
end

const JSON_TOKEN = r"\"(?:[^\"\\]++|\\.)*+\"|[\[\]{}]|[^\s,:\[\]{}\"]+"

"Takes well-formed text, in which commas and colons say nothing that the brackets do not."
function from_json(text::String)::Any
    open = Vector{Any}[[]]
    for found in eachmatch(JSON_TOKEN, text)
        token = found.match
        if token in ("[", "{")
            push!(open, [])
            continue
        end
        value = if token == "]"
            pop!(open)
        elseif token == "}"
            Dict{String,Any}(name => each for (name, each) in Iterators.partition(pop!(open), 2))
        elseif startswith(token, '"')
            unescape_string(chop(token; head=1, tail=1))
        else
            token in ("true", "false") ? token == "true" : parse(Float64, token)
        end
        push!(open[end], value)
    end
    return only(only(open))
end
