! Makes `total` the sum over `length` of the host's term(position), in parts that vectorise and yet
! round the same on every CPU. Fewer terms than that are summed in order.
total = 0
if (length >= parts) then
    !$omp simd
    do part = 1, parts
        partial(part) = term(part)
    end do
    do done = parts, length - parts, parts
        !$omp simd
        do part = 1, parts
            partial(part) = partial(part) + term(done + part)
        end do
    end do
    total = sum(partial(:parts / 2) + partial(parts / 2 + 1:))
end if
!GCC$ novector
do part = length - mod(length, parts) + 1, length
    total = total + term(part)
end do
