! The loop that every distance kernel shares: total(lane, point) becomes the sum over `columns` of
! the host's term(lane, point, column). gfortran keeps `total` in registers only if the loops over
! points are unrolled, and clears it with a slow `rep stos` unless column 1 is taken apart.
!GCC$ unroll 8
do point = 1, size(total, 2)
    !$omp simd
    do lane = 1, size(total, 1)
        total(lane, point) = term(lane, point, 1)
    end do
end do
do column = 2, columns
    !GCC$ unroll 8
    do point = 1, size(total, 2)
        !$omp simd
        do lane = 1, size(total, 1)
            total(lane, point) = total(lane, point) + term(lane, point, column)
        end do
    end do
end do
