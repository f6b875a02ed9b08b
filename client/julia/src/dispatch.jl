# How a call of a tuned method finds its closure. The first call makes it. It then holds while Julia's own inference of
# the method's body does, which ends when anything that the body calls, or any constant that it uses, is defined anew.

"The closure for one world; `nothing` if the plain method is to run."
mutable struct Choice
    const world::UInt
    const inferred::Union{Core.CodeInstance,Nothing}
    const closure::Any
end

const NO_CHOICE = Choice(0, nothing, nothing)

"A winner in a method, with the latest choice for each type of the body's arguments."
struct Site
    variant::Variant
    choices::IdDict{Any,Choice}
end

Site(variant::Variant) = Site(variant, IdDict{Any,Choice}())

"Where the code of one specialisation looks first."
mutable struct Slot
    @atomic choice::Choice
end

@generated slot_for(::Val, ::Function, ::Type{Types}) where {Types} = Slot(NO_CHOICE)

# It does not yield, which a caller may rely on.
const CHOOSING = Threads.SpinLock()

"For exactly these types. Julia's own choice would not be specialised on a function that is only passed on."
function instance_for(@nospecialize(body::Function), @nospecialize(types::Type), world::UInt)::Union{Core.MethodInstance,Nothing}
    found = Base._which(Base.signature_type(body, types); world, raise=false)
    return found === nothing ? nothing : Base.specialize_method(found)
end

function make_closure(instance::Core.MethodInstance, world::UInt, variant::Variant, @nospecialize(types::Type), @nospecialize(result::Type))::Union{Core.OpaqueClosure,Nothing}
    try
        cut = outlined(instance, world, nest_numbers(variant.clauses))
        # The digest leaves out the code around the nests, whose callees may have changed.
        (cut isa String || first_unfused(cut.program, instance, world) !== nothing) && return nothing
        return closure_with(cut, load_library(cut, variant), types, result)
    catch problem
        # looptune may be missing, or the depot may be full. `tune` tells.
        problem isa InterruptException && rethrow()
        return nothing
    end
end

"A closure runs in the world that it holds, and what the method calls dynamically must be looked up in the caller's."
function in_world(@nospecialize(closure::Any), world::UInt)::Any
    closure === nothing && return nothing
    fields = Any[name === :world ? oftype(closure.world, world) : getfield(closure, name) for name in fieldnames(typeof(closure))]
    return ccall(:jl_new_structv, Any, (Any, Ptr{Any}, UInt32), typeof(closure), fields, length(fields))
end

@noinline function choose(slot::Slot, site::Site, @nospecialize(body::Function), @nospecialize(types::Type), @nospecialize(result::Type))::Any
    # An address must not get into a package image, and Julia's compiler must not be entered from these others.
    (Base.generating_output() || GC.in_finalizer() || ccall(:jl_is_in_pure_context, Bool, ())) && return nothing
    world = Base.tls_world_age()
    choice = @lock CHOOSING begin
        known, instance = get(site.choices, types, NO_CHOICE), instance_for(body, types, world)
        inferred = instance === nothing ? nothing : Compiler.typeinf_ext(Compiler.NativeInterpreter(world), instance, Compiler.SOURCE_MODE_NOT_REQUIRED)
        closure = inferred === nothing || !(inferred.rettype <: result) ? nothing :
                  inferred === known.inferred ? in_world(known.closure, world) : make_closure(instance, world, site.variant, types, result)
        site.choices[types] = Choice(world, inferred, closure)
    end
    @atomic :release slot.choice = choice
    return choice.closure
end

@inline function closure_for(site::Site, name::Val, body::Body, ::Type{Types}) where {Body,Types}
    Result = Compiler.return_type(body, Types)
    slot = slot_for(name, body, Types)
    choice = @atomic :acquire slot.choice
    closure = choice.world == Base.tls_world_age() ? choice.closure : choose(slot, site, body, Types, Result)
    return closure isa Core.OpaqueClosure{Types,Result} ? closure : nothing
end
