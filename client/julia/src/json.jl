# As much of JSON as looptune's requests and answers need. The standard library has none.

to_json(value::Union{Real,Bool})::String = string(value)
to_json(text::AbstractString)::String =
    '"' * replace(text, r"[\"\\\x00-\x1f]" => each -> "\\u" * string(UInt16(each[1]); base=16, pad=4)) * '"'
to_json(values::AbstractVector)::String = "[" * join(map(to_json, values), ",") * "]"
to_json(fields::NamedTuple)::String =
    "{" * join((to_json(string(name)) * ":" * to_json(value) for (name, value) in pairs(fields)), ",") * "}"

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
