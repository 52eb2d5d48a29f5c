! The body of a row's dot products with every vector, in the precision `p` of `values` and `dots`.
!
! Common terms are taken four at a time, which saves loads and stores of the sums. Each lane is a
! cluster, so the width of the CPU's vectors cannot change the order of any sum.
integer, intent(in) :: length, terms(length), d, vectors
real(wp), intent(in) :: x(length)
real(dp), intent(in) :: multiple
type(term_list), intent(in) :: lists(0:d - 1)
integer(int64), intent(in) :: slots
integer, intent(in) :: owners(0:slots - 1)
real(p), intent(in) :: values(0:slots - 1)
real(p), intent(out) :: dots(0:cluster_multiple * vectors - 1)

integer, parameter :: most = 64
integer(int64) :: at(most + 3), slot
real(p) :: by(most + 3), factor
integer :: rare(most), done, entry, commons, rares, i, j, lane

dots = 0
do done = 0, length - 1, most
    ! Sorted into two kinds without a branch, which could not be predicted.
    commons = 0
    rares = 0
    do entry = done + 1, min(done + most, length)
        at(commons + 1) = lists(terms(entry))%first
        by(commons + 1) = real(x(entry) * multiple, p)
        rare(rares + 1) = entry
        commons = commons + merge(1, 0, lists(terms(entry))%length == every_cluster)
        rares = entry - done - commons
    end do
    at(commons + 1:commons + 3) = at(1)
    by(commons + 1:commons + 3) = 0
    do i = 1, most, 4
        if (i > commons) exit  ! As a bound, it would let gfortran jam the loops into scalar code
        do j = 0, cluster_multiple * vectors - 1, cluster_multiple
            !$omp simd
            do lane = j, j + cluster_multiple - 1
                dots(lane) = dots(lane) &
                    + ((by(i) * values(at(i) + lane) + by(i + 1) * values(at(i + 1) + lane)) &
                    + (by(i + 2) * values(at(i + 2) + lane) + by(i + 3) * values(at(i + 3) + lane)))
            end do
        end do
    end do
    do i = 1, rares
        factor = real(x(rare(i)) * multiple, p)
        associate (list => lists(terms(rare(i))))
            do slot = list%first, list%first + list%length - 1
                dots(owners(slot)) = dots(owners(slot)) + factor * values(slot)
            end do
        end associate
    end do
end do
