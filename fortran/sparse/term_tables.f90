!> Holds k vectors by term, so that a row meets all of them in one pass over its non-zeros.
!>
!> A common term has a slot for every cluster, which vector loops read. A rare one lists only the
!> clusters that have it. So the table's size follows the non-zeros, whatever k and d are.
module term_tables
    use, intrinsic :: iso_c_binding, only: c_f_pointer
    use arenas, only: arena, claim
    use kinds, only: dp, int64, wp
    use sparse_datasets, only: sparse_dataset
    implicit none (type, external)
    private
    public :: lay_out_terms, start_terms, slot_of, value_at, dot_with_all

    !> Clusters are padded to whole vectors of this many.
    integer, parameter, public :: cluster_multiple = 4
    !> The length of a term that has a slot for every cluster, and the slot that is not there.
    integer, parameter, public :: every_cluster = -1, absent = -1
    !> A term is common if it may be in this share of the clusters. That fixes the order of sums,
    !> so results depend on it in their last digits.
    real(dp), parameter :: common_share = 0.25_dp

    type, public :: term_list
        integer(int64) :: first
        integer :: length
    end type term_list

    type, public :: term_table
        integer :: terms, clusters, width
        integer(int64) :: slots
        type(term_list), pointer, contiguous :: lists(:) => null()
        integer, pointer, contiguous :: owners(:) => null()
        real(dp), pointer, contiguous :: values(:) => null()
    end type term_table

contains

    !> counts gives the rows that have each term. The memory must be zero.
    subroutine lay_out_terms(self, memory, counts, k)
        type(term_table), intent(out) :: self
        type(arena), intent(inout) :: memory
        integer(int64), intent(in), contiguous :: counts(:)
        integer, intent(in) :: k

        self%terms = size(counts)
        self%clusters = k
        self%width = k + modulo(-k, cluster_multiple)
        self%slots = sum(merge(int(self%width, int64), counts, is_common(counts, k)))
        call c_f_pointer(claim(memory, storage_size(self%lists), shape(counts, int64)), &
            self%lists, [self%terms])
        call c_f_pointer(claim(memory, storage_size(self%owners), [self%slots]), self%owners, &
            [self%slots])
        call c_f_pointer(claim(memory, storage_size(self%values), [self%slots]), self%values, &
            [self%slots])
        self%lists(0:) => self%lists
        self%owners(0:) => self%owners
        self%values(0:) => self%values
    end subroutine lay_out_terms

    !> Common terms come first, which keeps their vectors aligned.
    subroutine start_terms(self, counts)
        type(term_table), intent(inout) :: self
        integer(int64), intent(in), contiguous :: counts(0:)

        integer(int64) :: low, high
        integer :: term

        low = 0
        high = self%slots
        do term = 0, self%terms - 1
            if (is_common(counts(term), self%clusters)) then
                self%lists(term) = term_list(low, every_cluster)
                low = low + self%width
            else
                high = high - counts(term)
                self%lists(term) = term_list(high, 0)
            end if
        end do
    end subroutine start_terms

    elemental logical function is_common(count, k)
        integer(int64), intent(in) :: count
        integer, intent(in) :: k

        is_common = real(count, dp) >= common_share * k
    end function is_common

    pure integer(int64) function slot_of(self, term, cluster) result(slot)
        type(term_table), intent(in) :: self
        integer, intent(in) :: term, cluster

        associate (first => self%lists(term)%first, length => self%lists(term)%length)
            if (length == every_cluster) then
                slot = first + cluster
            else
                slot = place_in(length, self%owners(first:first + length - 1), cluster)
                slot = merge(first + slot - 1, int(absent, int64), slot > 0)
            end if
        end associate
    end function slot_of

    !> A sum, since that is a search which gfortran vectorises. It is 0 if the cluster is absent.
    pure integer function place_in(length, owners, cluster) result(found)
        integer, intent(in) :: length, owners(length), cluster

        integer :: place

        found = 0
        do place = 1, length
            found = found + merge(place, 0, owners(place) == cluster)
        end do
    end function place_in

    pure real(dp) function value_at(self, term, cluster)
        type(term_table), intent(in) :: self
        integer, intent(in) :: term, cluster

        integer(int64) :: slot

        slot = slot_of(self, term, cluster)
        value_at = 0
        if (slot /= absent) value_at = self%values(slot)
    end function value_at

    !> The dot products of a multiple of a stored row with every vector.
    pure subroutine dot_with_all(self, data, row, multiple, dots)
        type(term_table), intent(in) :: self
        type(sparse_dataset), intent(in) :: data
        integer(int64), intent(in) :: row
        real(dp), intent(in) :: multiple
        real(dp), intent(out) :: dots(0:self%width - 1)

        associate (first => data%starts(row), last => data%starts(row + 1) - 1)
            call accumulate(int(last - first + 1), data%terms(first:last), &
                data%values(first:last), multiple, self%terms, self%lists, self%slots, &
                self%owners, self%values, self%width, dots)
        end associate
    end subroutine dot_with_all

    !> Common terms are taken four at a time, which saves loads and stores of the sums. Each lane
    !> is a cluster, so the width of the CPU's vectors cannot change the order of any sum.
    pure subroutine accumulate(length, terms, x, multiple, d, lists, slots, owners, values, &
            width, dots)
        integer, intent(in) :: length, terms(length), d, width
        real(wp), intent(in) :: x(length)
        real(dp), intent(in) :: multiple
        type(term_list), intent(in) :: lists(0:d - 1)
        integer(int64), intent(in) :: slots
        integer, intent(in) :: owners(0:slots - 1)
        real(dp), intent(in) :: values(0:slots - 1)
        real(dp), intent(out) :: dots(0:width - 1)

        integer, parameter :: most = 64
        integer(int64) :: at(most + 3), slot
        real(dp) :: by(most + 3)
        integer :: rare(most), done, entry, commons, rares, i, j

        dots = 0
        do done = 0, length - 1, most
            ! Sorted into two kinds without a branch, which could not be predicted.
            commons = 0
            rares = 0
            do entry = done + 1, min(done + most, length)
                at(commons + 1) = lists(terms(entry))%first
                by(commons + 1) = x(entry) * multiple
                rare(rares + 1) = entry
                commons = commons + merge(1, 0, lists(terms(entry))%length == every_cluster)
                rares = entry - done - commons
            end do
            at(commons + 1:commons + 3) = at(1)
            by(commons + 1:commons + 3) = 0
            do i = 1, commons, 4
                !$omp simd
                do j = 0, cluster_multiple * (width / cluster_multiple) - 1
                    dots(j) = dots(j) &
                        + ((by(i) * values(at(i) + j) + by(i + 1) * values(at(i + 1) + j)) &
                        + (by(i + 2) * values(at(i + 2) + j) + by(i + 3) * values(at(i + 3) + j)))
                end do
            end do
            do i = 1, rares
                associate (list => lists(terms(rare(i))), factor => x(rare(i)) * multiple)
                    do slot = list%first, list%first + list%length - 1
                        dots(owners(slot)) = dots(owners(slot)) + factor * values(slot)
                    end do
                end associate
            end do
        end do
    end subroutine accumulate
end module term_tables
