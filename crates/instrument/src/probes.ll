; The functions that markers become. `$NAME` stands for a constant of the contract.
;
; A site's state is its two counts, as one 64-bit word, then its distance and two operands.
; Attribute group 0 is a probe, 1 is the rare path of one, and 2 is a small part of either.

declare void @$OUT_OF_FUEL() noreturn cold nounwind
declare void @$FAULT(i32) noreturn cold nounwind
declare i64 @$REGISTER_READ(i64, i32) nounwind
declare void @$REGISTER_WRITE(i64, i32, i64) nounwind

@casewright.register = internal global i64 0, no_sanitize_address
@casewright.next.fuel = internal global i64 -2, no_sanitize_address
@casewright.outermost.rank = internal global i64 0, no_sanitize_address
@casewright.outermost.place = internal global i32 0, no_sanitize_address

define void @casewright.arrive(ptr %state) #2 {
  %count = load i32, ptr inttoptr (i64 $REACHED_COUNT to ptr)
  %more = add i32 %count, 1
  store i32 %more, ptr inttoptr (i64 $REACHED_COUNT to ptr)
  %index = zext i32 %count to i64
  %slot = getelementptr i32, ptr inttoptr (i64 $REACHED to ptr), i64 %index
  %address = ptrtoint ptr %state to i32
  %offset = sub i32 %address, $STATES
  %site = lshr i32 %offset, 5
  store i32 %site, ptr %slot
  ret void
}

; Keeps the least distance. Less one, the zero of a site not yet reached is the largest.
define void @casewright.note(ptr %state, i64 %distance, i64 %left, i64 %right) #2 {
  %slot = getelementptr i8, ptr %state, i64 8
  %old = load i64, ptr %slot
  %old.rank = add i64 %old, -1
  %new.rank = add i64 %distance, -1
  %nearer = icmp ult i64 %new.rank, %old.rank
  br i1 %nearer, label %keep, label %done
keep:
  store i64 %distance, ptr %slot
  %left.slot = getelementptr i8, ptr %state, i64 16
  store i64 %left, ptr %left.slot
  %right.slot = getelementptr i8, ptr %state, i64 24
  store i64 %right, ptr %right.slot
  %first = icmp eq i64 %old, 0
  br i1 %first, label %arrive, label %done
arrive:
  call void @casewright.arrive(ptr %state)
  br label %done
done:
  ret void
}

define preserve_mostcc void @casewright.reach(ptr %state) #1 {
  %slot = getelementptr i8, ptr %state, i64 8
  store i64 -1, ptr %slot
  call void @casewright.arrive(ptr %state)
  ret void
}

; Counts a yes at a site that has been reached.
define void @casewright.take(ptr %state) #0 {
  %slot = getelementptr i8, ptr %state, i64 4
  %hits = load i32, ptr %slot
  %more = add i32 %hits, 1
  store i32 %more, ptr %slot
  ret void
}

; Counts a yes at a site that has no distance.
define void @casewright.hit(ptr %state) #0 {
  %slot = getelementptr i8, ptr %state, i64 4
  %hits = load i32, ptr %slot
  %more = add i32 %hits, 1
  store i32 %more, ptr %slot
  %first = icmp eq i32 %hits, 0
  br i1 %first, label %reach, label %done
reach:
  call preserve_mostcc void @casewright.reach(ptr %state)
  br label %done
done:
  ret void
}

define void @casewright.hit.if(ptr %state, i1 %met) #0 {
  br i1 %met, label %count, label %done
count:
  call void @casewright.hit(ptr %state)
  br label %done
done:
  ret void
}

; Fills a local variable with the runner's garbage, if it asks for that.
define void @casewright.soil(ptr %start, i64 %size) #0 {
  %soils = load i8, ptr inttoptr (i64 $SOILS to ptr)
  %asked = icmp ne i8 %soils, 0
  br i1 %asked, label %fill, label %done, !prof !0
fill:
  call preserve_mostcc void @casewright.fill(ptr %start, i64 %size)
  br label %done
done:
  ret void
}

define preserve_mostcc void @casewright.fill(ptr %start, i64 %size) cold noinline nounwind {
entry:
  %byte = load i8, ptr inttoptr (i64 $GARBAGE to ptr)
  br label %loop
loop:
  %at = phi i64 [ 0, %entry ], [ %next, %loop ]
  %slot = getelementptr i8, ptr %start, i64 %at
  store volatile i8 %byte, ptr %slot
  %next = add i64 %at, 1
  %more = icmp ult i64 %next, %size
  br i1 %more, label %loop, label %done
done:
  ret void
}

; `order` counts a routine's loops from the outside in, with zero for its entry.
define void @casewright.burn(i32 %place, i16 %order) #0 {
  %fuel = load i64, ptr inttoptr (i64 $FUEL to ptr)
  %left = add i64 %fuel, -1
  store i64 %left, ptr inttoptr (i64 $FUEL to ptr)
  %low = icmp slt i64 %left, $LOW_FUEL
  br i1 %low, label %watch, label %done, !prof !0
watch:
  call preserve_mostcc void @casewright.sputter(i32 %place, i16 %order)
  br label %done
done:
  ret void
}

; Spends the last of the fuel, noting the outermost loop that still turns. That is the one which
; does not end, in whichever of its inner loops or callees the fuel runs out.
define preserve_mostcc void @casewright.sputter(i32 %place, i16 %order) cold noinline nounwind {
  %stack = call ptr @llvm.stacksave.p0()
  %height = ptrtoint ptr %stack to i64
  %frame = shl i64 %height, 16
  %inward = zext i16 %order to i64
  %rank = sub i64 %frame, %inward
  %left = load i64, ptr inttoptr (i64 $FUEL to ptr)
  %expected = load i64, ptr @casewright.next.fuel
  %next = add i64 %left, -1
  store i64 %next, ptr @casewright.next.fuel
  %new.run = icmp ne i64 %left, %expected
  %best.rank = load i64, ptr @casewright.outermost.rank
  %best.place = load i32, ptr @casewright.outermost.place
  %outer = icmp ugt i64 %rank, %best.rank
  %better = or i1 %new.run, %outer
  %kept.rank = select i1 %better, i64 %rank, i64 %best.rank
  %kept.place = select i1 %better, i32 %place, i32 %best.place
  store i64 %kept.rank, ptr @casewright.outermost.rank
  store i32 %kept.place, ptr @casewright.outermost.place
  %spent = icmp slt i64 %left, 0
  br i1 %spent, label %stop, label %done
stop:
  store i32 %kept.place, ptr inttoptr (i64 $PLACE to ptr)
  call void @$OUT_OF_FUEL()
  unreachable
done:
  ret void
}

; Records a failed check, and ends the run unless the kind of fault is negative.
define preserve_mostcc void @casewright.fail(ptr %state, i32 %fault) cold noinline nounwind {
  call void @casewright.take(ptr %state)
  call void @casewright.note(ptr %state, i64 -1, i64 0, i64 0)
  %fatal = icmp sge i32 %fault, 0
  br i1 %fatal, label %end, label %done
end:
  call void @$FAULT(i32 %fault)
  unreachable
done:
  ret void
}

; A check that leaves no trace unless it fails.
define void @casewright.watch(ptr %state, i1 %failed, i32 %fault) #0 {
  br i1 %failed, label %record, label %done, !prof !0
record:
  call preserve_mostcc void @casewright.fail(ptr %state, i32 %fault)
  br label %done
done:
  ret void
}

define i64 @casewright.sum(i64 %left, i64 %right) #2 {
  %sum = add i64 %left, %right
  %wrapped = icmp ult i64 %sum, %left
  %capped = select i1 %wrapped, i64 -1, i64 %sum
  ret i64 %capped
}

; The distance to the other answer of `left | right`, from each side's own.
define i64 @casewright.either(i1 %left, i64 %left.distance, i1 %right, i64 %right.distance) #2 {
  %left.cost = select i1 %left, i64 %left.distance, i64 0
  %right.cost = select i1 %right, i64 %right.distance, i64 0
  %to.no = call i64 @casewright.sum(i64 %left.cost, i64 %right.cost)
  %less = icmp ult i64 %left.distance, %right.distance
  %to.yes = select i1 %less, i64 %left.distance, i64 %right.distance
  %yes = or i1 %left, %right
  %distance = select i1 %yes, i64 %to.no, i64 %to.yes
  ret i64 %distance
}

define i64 @casewright.gap.unsigned(i64 %left, i64 %right) #2 {
  %less = icmp ult i64 %left, %right
  %up = sub i64 %right, %left
  %down = sub i64 %left, %right
  %gap = select i1 %less, i64 %up, i64 %down
  ret i64 %gap
}

define i64 @casewright.gap.signed(i64 %left, i64 %right) #2 {
  %less = icmp slt i64 %left, %right
  %up = sub i64 %right, %left
  %down = sub i64 %left, %right
  %gap = select i1 %less, i64 %up, i64 %down
  ret i64 %gap
}

; How far a result is from the limit on its own side of zero.
define i64 @casewright.gap.headroom(i64 %result, i64 %limit) #2 {
  %sign = ashr i64 %result, 63
  %size = xor i64 %result, %sign
  %gap = sub i64 %limit, %size
  ret i64 %gap
}

define i64 @casewright.gap.given(i64 %distance, i64 %unused) #2 {
  ret i64 %distance
}

; In units in the last place; without bound if either is not a number.
define i64 @casewright.gap.double(i64 %left, i64 %right) #2 {
  %left.size = and i64 %left, 9223372036854775807
  %right.size = and i64 %right, 9223372036854775807
  %within = call i64 @casewright.gap.unsigned(i64 %left.size, i64 %right.size)
  %across = add i64 %left.size, %right.size
  %signs = xor i64 %left, %right
  %opposed = icmp slt i64 %signs, 0
  %gap = select i1 %opposed, i64 %across, i64 %within
  %left.float = bitcast i64 %left to double
  %right.float = bitcast i64 %right to double
  %unordered = fcmp uno double %left.float, %right.float
  %result = select i1 %unordered, i64 -1, i64 %gap
  ret i64 %result
}

; The operands are doubles that were floats.
define i64 @casewright.gap.float(i64 %left, i64 %right) #2 {
  %left.rank = call i64 @casewright.rank.float(i64 %left)
  %right.rank = call i64 @casewright.rank.float(i64 %right)
  %gap = call i64 @casewright.gap.signed(i64 %left.rank, i64 %right.rank)
  %left.float = bitcast i64 %left to double
  %right.float = bitcast i64 %right to double
  %unordered = fcmp uno double %left.float, %right.float
  %result = select i1 %unordered, i64 -1, i64 %gap
  ret i64 %result
}

define i64 @casewright.rank.float(i64 %bits) #2 {
  %wide = bitcast i64 %bits to double
  %narrow = fptrunc double %wide to float
  %raw = bitcast float %narrow to i32
  %magnitude = and i32 %raw, 2147483647
  %size = zext i32 %magnitude to i64
  %sign = ashr i64 %bits, 63
  %flipped = xor i64 %size, %sign
  %rank = sub i64 %flipped, %sign
  ret i64 %rank
}

; Reaches every case, and measures the value against a table of values and their sites' states.
define preserve_mostcc void @casewright.cases(ptr %first, i64 %value, ptr %table, ptr %seen) #1 {
start:
  %slot = getelementptr i8, ptr %first, i64 8
  %old = load i64, ptr %slot
  %fresh = icmp eq i64 %old, 0
  br i1 %fresh, label %forget, label %remember
forget:
  store <2 x i64> zeroinitializer, ptr %seen, align 8
  %upper = getelementptr i8, ptr %seen, i64 16
  store <2 x i64> zeroinitializer, ptr %upper, align 8
  br label %remember
remember:
  %word = call ptr @casewright.seen.word(ptr %seen, i64 %value)
  %bit = call i64 @casewright.seen.bit(i64 %value)
  %bits = load i64, ptr %word
  %with = or i64 %bits, %bit
  store i64 %with, ptr %word
  br label %each
each:
  %entry = phi ptr [ %table, %remember ], [ %following, %each ]
  %state = load ptr, ptr %entry
  %case.slot = getelementptr i8, ptr %entry, i64 8
  %case = load i64, ptr %case.slot
  %distance = call i64 @casewright.distance.signed(i64 %value, i64 %case, i1 false)
  call void @casewright.note(ptr %state, i64 %distance, i64 %value, i64 %case)
  %following = getelementptr i8, ptr %entry, i64 16
  %next = load ptr, ptr %following
  %last = icmp eq ptr %next, null
  br i1 %last, label %done, label %each
done:
  ret void
}

define ptr @casewright.seen.word(ptr %seen, i64 %value) #2 {
  %high = lshr i64 %value, 6
  %index = and i64 %high, 3
  %word = getelementptr i64, ptr %seen, i64 %index
  ret ptr %word
}

define i64 @casewright.seen.bit(i64 %value) #2 {
  %low = and i64 %value, 63
  %bit = shl i64 1, %low
  ret i64 %bit
}

; A value is measured only if the run has not yet brought one with the same low byte, so that a
; switch in a loop does not cost all its cases on every turn.
define void @casewright.choose(ptr %first, i64 %value, ptr %table, ptr %seen) #0 {
  %slot = getelementptr i8, ptr %first, i64 8
  %old = load i64, ptr %slot
  %fresh = icmp eq i64 %old, 0
  %word = call ptr @casewright.seen.word(ptr %seen, i64 %value)
  %bit = call i64 @casewright.seen.bit(i64 %value)
  %bits = load i64, ptr %word
  %found = and i64 %bits, %bit
  %new = icmp eq i64 %found, 0
  %wanted = or i1 %fresh, %new
  br i1 %wanted, label %measure, label %done
measure:
  call preserve_mostcc void @casewright.cases(ptr %first, i64 %value, ptr %table, ptr %seen)
  br label %done
done:
  ret void
}

define i1 @casewright.is.register(i64 %address) #2 {
  %offset = sub i64 %address, $REGISTERS_START
  %within = icmp ult i64 %offset, $REGISTERS_LENGTH
  ret i1 %within
}

; Each of these two gives the address that the access is to use.
define ptr @casewright.read(ptr %pointer, i32 %size) #0 {
  %address = ptrtoint ptr %pointer to i64
  %is.register = call i1 @casewright.is.register(i64 %address)
  br i1 %is.register, label %register, label %memory
register:
  %value = call i64 @$REGISTER_READ(i64 %address, i32 %size)
  store i64 %value, ptr @casewright.register
  ret ptr @casewright.register
memory:
  ret ptr %pointer
}

define ptr @casewright.write(ptr %pointer, i32 %size, i64 %value) #0 {
  %address = ptrtoint ptr %pointer to i64
  %is.register = call i1 @casewright.is.register(i64 %address)
  br i1 %is.register, label %register, label %memory
register:
  call void @$REGISTER_WRITE(i64 %address, i32 %size, i64 %value)
  ret ptr @casewright.register
memory:
  ret ptr %pointer
}

!0 = !{!"branch_weights", i32 1, i32 2000}

; FOR EACH MEASURE

; The gap, and one more if closing it would not change the answer. Never zero.
define i64 @casewright.distance.$MEASURE(i64 %left, i64 %right, i1 %beyond) #2 {
  %gap = call i64 @casewright.gap.$GAP(i64 %left, i64 %right)
  %counts = and i1 %beyond, $HAS_TIE
  %step = zext i1 %counts to i64
  %sum = add i64 %gap, %step
  %zero = icmp eq i64 %sum, 0
  %bound = or i64 %gap, 1
  %distance = select i1 %zero, i64 %bound, i64 %sum
  ret i64 %distance
}

define preserve_mostcc void @casewright.near.$MEASURE(ptr %state, i64 %left, i64 %right, i1 %beyond) #1 {
  %distance = call i64 @casewright.distance.$MEASURE(i64 %left, i64 %right, i1 %beyond)
  call void @casewright.note(ptr %state, i64 %distance, i64 %left, i64 %right)
  ret void
}

; Once both answers have been seen, a branch costs one count.
define void @casewright.branch.$MEASURE(ptr %state, i1 %yes, i64 %left, i64 %right, i1 %tie) #0 {
  %hits = load i64, ptr %state
  %step = select i1 %yes, i64 4294967296, i64 1
  %more = add i64 %hits, %step
  store i64 %more, ptr %state
  %mask = select i1 %yes, i64 4294967295, i64 -4294967296
  %others = and i64 %hits, %mask
  %open = icmp eq i64 %others, 0
  br i1 %open, label %measure, label %done
measure:
  %beyond = icmp eq i1 %yes, %tie
  call preserve_mostcc void @casewright.near.$MEASURE(ptr %state, i64 %left, i64 %right, i1 %beyond)
  br label %done
done:
  ret void
}

; A branch whose two answers are sites of their own.
define void @casewright.fork.$MEASURE(ptr %own, ptr %other, i1 %yes, i64 %left, i64 %right, i1 %tie) noinline nounwind {
  call void @casewright.note(ptr %own, i64 -1, i64 0, i64 0)
  call void @casewright.take(ptr %own)
  %beyond = icmp eq i1 %yes, %tie
  call preserve_mostcc void @casewright.near.$MEASURE(ptr %other, i64 %left, i64 %right, i1 %beyond)
  ret void
}

; A check that passes is measured only the first few times.
define void @casewright.check.$MEASURE(ptr %state, i1 %failed, i64 %left, i64 %right, i1 %tie, i32 %fault) #0 {
  br i1 %failed, label %record, label %pass, !prof !0
record:
  call preserve_mostcc void @casewright.fail(ptr %state, i32 %fault)
  br label %done
pass:
  %hits = load i32, ptr %state
  %more = add i32 %hits, 1
  store i32 %more, ptr %state
  %early = icmp ult i32 %hits, $MEASURED_PASSES
  br i1 %early, label %measure, label %done
measure:
  %beyond = xor i1 %tie, true
  call preserve_mostcc void @casewright.near.$MEASURE(ptr %state, i64 %left, i64 %right, i1 %beyond)
  br label %done
done:
  ret void
}
