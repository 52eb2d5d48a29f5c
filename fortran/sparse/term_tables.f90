!> Holds k vectors by term, so that a row meets all of them in one pass over its non-zeros.
!>
!> A common term has a slot for every cluster, which vector loops read. A rare one lists only the
!> clusters that have it. So the table's size follows the non-zeros, whatever k and d are.
module term_tables
    use, intrinsic :: iso_c_binding, only: c_f_pointer
    use arenas, only: arena, claim, take
    use kinds, only: dp, int64, sp, wp
    use sparse_datasets, only: sparse_dataset
    implicit none (type, external)
    private
    public :: lay_out_terms, start_terms, slot_of, value_at, set_slot, dot_with_all, screen_all

    !> Clusters are padded to whole vectors of this many.
    integer, parameter, public :: cluster_multiple = 8
    !> The length of a term that has a slot for every cluster, and the slot that is not there.
    integer, parameter, public :: every_cluster = -1, absent = -1
    !> A term is common if it may be in this share of the clusters. That fixes the order of sums,
    !> so results depend on it in their last digits.
    real(dp), parameter :: common_share = 0.125_dp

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
        !> The values in float32, since a pass mostly waits for memory. None exceeds the unit, which
        !> is a power of two.
        real(sp), pointer, contiguous :: screen(:) => null()
        real(dp) :: screen_unit = 1, per_unit = 1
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
        call take(memory, self%owners, [self%slots])
        call take(memory, self%values, [self%slots])
        call take(memory, self%screen, [self%slots])
        self%lists(0:) => self%lists
        self%owners(0:) => self%owners
        self%values(0:) => self%values
        self%screen(0:) => self%screen
    end subroutine lay_out_terms

    !> Common terms come first, which keeps their vectors aligned.
    subroutine start_terms(self, counts, largest)
        type(term_table), intent(inout) :: self
        integer(int64), intent(in), contiguous :: counts(0:)
        real(dp), intent(in) :: largest  !< No value will be greater

        integer(int64) :: low, high
        integer :: term

        self%screen_unit = scale(1.0_dp, exponent(largest))
        self%per_unit = 1 / self%screen_unit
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

    subroutine set_slot(self, slot, value)
        type(term_table), intent(inout) :: self
        integer(int64), intent(in) :: slot
        real(dp), value :: value

        self%values(slot) = value
        self%screen(slot) = real(value * self%per_unit, sp)
    end subroutine set_slot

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
                self%owners, self%values, self%width / cluster_multiple, dots)
        end associate
    end subroutine dot_with_all

    !> The same from the screen, whose unit they are in.
    pure subroutine screen_all(self, data, row, multiple, dots)
        type(term_table), intent(in) :: self
        type(sparse_dataset), intent(in) :: data
        integer(int64), intent(in) :: row
        real(dp), intent(in) :: multiple
        real(sp), intent(out) :: dots(0:self%width - 1)

        associate (first => data%starts(row), last => data%starts(row + 1) - 1)
            call accumulate_narrow(int(last - first + 1), data%terms(first:last), &
                data%values(first:last), multiple, self%terms, self%lists, self%slots, &
                self%owners, self%screen, self%width / cluster_multiple, dots)
        end associate
    end subroutine screen_all

    pure subroutine accumulate(length, terms, x, multiple, d, lists, slots, owners, values, &
            vectors, dots)
        integer, parameter :: p = dp
        include "accumulate.inc"
    end subroutine accumulate

    pure subroutine accumulate_narrow(length, terms, x, multiple, d, lists, slots, owners, values, &
            vectors, dots)
        integer, parameter :: p = sp
        include "accumulate.inc"
    end subroutine accumulate_narrow
end module term_tables
