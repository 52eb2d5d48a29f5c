!> Labels of sparse rows, with each cluster's sum. A move touches only the row's own terms.
!>
!> Sums, their squared lengths and the weights are double-double, so rows can come and go without
!> drift. A set of centres is held as a partition with one row in each cluster.
module sparse_partitions
    use, intrinsic :: iso_c_binding, only: c_f_pointer
    use arenas, only: arena, claim, record_in, take
    use kinds, only: dp, int64, int8
    use sparse_datasets, only: row_scale, row_square, row_weight, sparse_dataset
    use sums, only: add_exactly, product_error, remainder_of
    use term_tables, only: absent, every_cluster, lay_out_terms, set_slot, slot_of, term_table
    implicit none (type, external)
    private
    public :: lay_out_partition, partition_in, move_row, write_term, renormalize

    integer, parameter, public :: unassigned = -1
    !> A cluster that falls to this share of its peak is summed afresh: huge rows leave a residue.
    real(dp), parameter :: deepest_fall = 2.0_dp**(-8)

    !> What only moves need of a slot.
    type :: slot_detail
        real(dp) :: low
        integer :: rows
    end type slot_detail

    type, public :: cluster_totals
        real(dp) :: weight, weight_low, peak_weight
        real(dp) :: bulk, peak_bulk   !< The weighted sum of the rows' lengths
        real(dp) :: unit              !< A power of two near 1 / weight, which keeps norm in range
        real(dp) :: norm, norm_low    !< The sum over all terms of (value * unit)**2
        integer(int64) :: members
    end type cluster_totals

    type, public :: sparse_partition
        type(term_table) :: sums
        type(slot_detail), pointer, contiguous :: details(:) => null()
        type(cluster_totals), pointer, contiguous :: totals(:) => null()
        !> A centre is its sum times its factor. Its mass is its weight or, for unit rows, the
        !> length of its sum.
        real(dp), pointer, contiguous :: factors(:) => null(), squares(:) => null(), &
            masses(:) => null()
    end type sparse_partition

contains

    !> Memory that is zero holds empty clusters.
    subroutine lay_out_partition(self, memory, counts, k)
        type(sparse_partition), intent(out) :: self
        type(arena), intent(inout) :: memory
        integer(int64), intent(in), contiguous :: counts(:)
        integer, intent(in) :: k

        call lay_out_terms(self%sums, memory, counts, k)
        associate (slots => [self%sums%slots], width => [int(self%sums%width, int64)])
            call c_f_pointer(claim(memory, storage_size(self%details), slots), self%details, slots)
            call c_f_pointer(claim(memory, storage_size(self%totals), width), self%totals, width)
            call take(memory, self%factors, width)
            call take(memory, self%squares, width)
            call take(memory, self%masses, width)
        end associate
        self%details(0:) => self%details
        self%totals(0:) => self%totals
        self%factors(0:) => self%factors
        self%squares(0:) => self%squares
        self%masses(0:) => self%masses
    end subroutine lay_out_partition

    !> A copy of a buffer's record, which points to the same arrays.
    function partition_in(buffer) result(clusters)
        integer(int8), intent(in), target, contiguous :: buffer(:)
        type(sparse_partition) :: clusters

        type(arena) :: memory
        type(sparse_partition), pointer :: record

        call c_f_pointer(record_in(buffer, storage_size(record), memory), record)
        clusters = record
    end function partition_in

    !> The row must have weight. Either cluster may be `unassigned`.
    subroutine move_row(self, data, labels, row, to)
        type(sparse_partition), intent(inout) :: self
        type(sparse_dataset), intent(in) :: data
        integer, intent(inout) :: labels(0:data%rows - 1)
        integer(int64), intent(in) :: row
        integer, intent(in) :: to

        integer :: from

        from = labels(row)
        if (from == to) return
        labels(row) = to
        if (from /= unassigned) then
            call add_row(self, data, row, from, -1)
            associate (total => self%totals(from))
                if (total%bulk < deepest_fall * total%peak_bulk &
                    .or. total%weight < deepest_fall * total%peak_weight) then
                    call sum_afresh(self, data, labels, from)
                end if
            end associate
        end if
        if (to /= unassigned) call add_row(self, data, row, to, 1)
    end subroutine move_row

    !> Slots and totals return to exactly zero when their last row leaves.
    subroutine sum_afresh(self, data, labels, cluster)
        type(sparse_partition), intent(inout) :: self
        type(sparse_dataset), intent(in) :: data
        integer, intent(in) :: labels(0:data%rows - 1), cluster

        integer(int64) :: row
        integer :: direction

        do direction = -1, 1, 2
            do row = 0, data%rows - 1
                if (labels(row) == cluster) call add_row(self, data, row, cluster, direction)
            end do
        end do
    end subroutine sum_afresh

    subroutine add_row(self, data, row, cluster, direction)
        type(sparse_partition), intent(inout) :: self
        type(sparse_dataset), intent(in) :: data
        integer(int64), intent(in) :: row
        integer, intent(in) :: cluster, direction

        type(cluster_totals) :: total
        real(dp) :: weight

        total = self%totals(cluster)
        weight = direction * row_weight(data, row)
        total%members = total%members + direction
        call add_exactly(total%weight, total%weight_low, weight)
        call renormalize(total%weight, total%weight_low)
        total%bulk = total%bulk + weight * sqrt(row_square(data, row))
        total%peak_bulk = max(total%peak_bulk, total%bulk)
        if (total%weight > total%peak_weight) call raise_peak(total)
        call add_terms(self, data, row, cluster, weight, total%unit, total%norm, total%norm_low)
        if (total%members == 0) total = cluster_totals(0, 0, 0, 0, 0, 0, 0, 0, 0)
        self%totals(cluster) = total
        call place_center(self, cluster, data%spherical)
    end subroutine add_row

    !> The unit follows the peak, below which the weight never stays by much.
    pure subroutine raise_peak(total)
        type(cluster_totals), intent(inout) :: total

        real(dp) :: unit

        total%peak_weight = total%weight
        if (total%unit > 0 .and. total%weight * total%unit < 1) return
        unit = scale(1.0_dp, -exponent(total%weight))
        if (total%unit > 0) then
            total%norm = total%norm * (unit / total%unit)**2
            total%norm_low = total%norm_low * (unit / total%unit)**2
        end if
        total%unit = unit
    end subroutine raise_peak

    subroutine add_terms(self, data, row, cluster, weight, unit, norm, norm_low)
        type(sparse_partition), intent(inout) :: self
        type(sparse_dataset), intent(in) :: data
        integer(int64), intent(in) :: row
        integer, intent(in) :: cluster
        real(dp), value :: weight, unit
        real(dp), intent(inout) :: norm, norm_low

        integer(int64) :: entry, slot
        real(dp) :: x, high, low, gained(2), lost(2), factor
        integer :: rows, step

        call prefetch_slots(self, data, row, cluster)
        gained = 0
        lost = 0
        step = merge(1, -1, weight > 0)
        factor = row_scale(data, row)
        do entry = data%starts(row), data%starts(row + 1) - 1
            slot = slot_of(self%sums, data%terms(entry), cluster)
            if (slot == absent) slot = new_slot(self, data%terms(entry), cluster)
            high = self%sums%values(slot)
            low = self%details(slot)%low
            rows = self%details(slot)%rows + step
            call add_exactly(lost(1), lost(2), (high * unit)**2)
            x = data%values(entry) * factor
            call add_exactly(high, low, weight * x)
            if (data%weighted) low = low + product_error(weight, x)
            call renormalize(high, low)
            high = merge(high, 0.0_dp, rows > 0)
            call set_slot(self%sums, slot, high)
            self%details(slot) = slot_detail(merge(low, 0.0_dp, rows > 0), rows)
            call add_exactly(gained(1), gained(2), (high * unit)**2)
            if (self%sums%lists(data%terms(entry))%length == every_cluster) cycle
            if (rows == 0) call free_slot(self, data%terms(entry), slot)
        end do
        call add_exactly(norm, norm_low, -lost(1))
        call add_exactly(norm, norm_low, gained(1))
        norm_low = norm_low + (gained(2) - lost(2))
        call renormalize(norm, norm_low)
    end subroutine add_terms

    !> A loop that does nothing except load keeps many loads in flight at once.
    subroutine prefetch_slots(self, data, row, cluster)
        type(sparse_partition), intent(in) :: self
        type(sparse_dataset), intent(in) :: data
        integer(int64), intent(in) :: row
        integer, intent(in) :: cluster

        real(dp), volatile :: sink
        integer(int64) :: entry, slot

        do entry = data%starts(row), data%starts(row + 1) - 1
            associate (list => self%sums%lists(data%terms(entry)))
                slot = list%first + merge(cluster, 0, list%length == every_cluster)
            end associate
            sink = self%sums%values(slot)
            sink = self%details(slot)%low
        end do
    end subroutine prefetch_slots

    integer(int64) function new_slot(self, term, cluster) result(slot)
        type(sparse_partition), intent(inout) :: self
        integer, intent(in) :: term, cluster

        associate (list => self%sums%lists(term))
            slot = list%first + list%length
            list%length = list%length + 1
        end associate
        self%sums%owners(slot) = cluster
        self%sums%values(slot) = 0
        self%details(slot) = slot_detail(0, 0)
    end function new_slot

    subroutine free_slot(self, term, slot)
        type(sparse_partition), intent(inout) :: self
        integer, intent(in) :: term
        integer(int64), intent(in) :: slot

        integer(int64) :: last

        associate (list => self%sums%lists(term))
            list%length = list%length - 1
            last = list%first + list%length
        end associate
        self%sums%owners(slot) = self%sums%owners(last)
        call set_slot(self%sums, slot, self%sums%values(last))
        self%details(slot) = self%details(last)
    end subroutine free_slot

    !> An empty cluster has no mass, and nor have unit rows that cancel.
    subroutine place_center(self, cluster, spherical)
        type(sparse_partition), intent(inout) :: self
        integer, intent(in) :: cluster
        logical, intent(in) :: spherical

        associate (total => self%totals(cluster), mass => self%masses(cluster), &
                factor => self%factors(cluster), square => self%squares(cluster))
            mass = total%weight
            if (spherical) mass = 0
            if (spherical .and. total%norm > epsilon(mass)**2) mass = sqrt(total%norm) / total%unit
            factor = 0
            if (mass > 0) factor = 1 / mass
            square = 0
            if (mass > 0) square = total%norm * (factor / total%unit)**2
            if (spherical) square = 1
        end associate
    end subroutine place_center

    !> Writes one term of every centre that has it. Equal rows have themselves as their centre.
    subroutine write_term(self, term, spherical, centers)
        type(sparse_partition), intent(in) :: self
        integer, intent(in) :: term
        logical, intent(in) :: spherical
        real(dp), intent(inout) :: centers(0:self%sums%terms - 1, 0:self%sums%clusters - 1)

        integer(int64) :: slot
        integer :: place, cluster
        real(dp) :: mean

        associate (list => self%sums%lists(term))
            do place = 0, merge(self%sums%clusters, list%length, list%length == every_cluster) - 1
                slot = list%first + place
                if (self%sums%values(slot) == 0) cycle
                cluster = place
                if (list%length /= every_cluster) cluster = self%sums%owners(slot)
                associate (total => self%totals(cluster), high => self%sums%values(slot), &
                        stretch => self%totals(cluster)%weight * self%factors(cluster))
                    mean = high / total%weight
                    mean = mean + remainder_of(high, self%details(slot)%low, mean, total%weight, &
                        total%weight_low)
                    if (spherical .and. abs(stretch - 1) > 8 * epsilon(mean)) mean = mean * stretch
                end associate
                centers(term, cluster) = mean
            end do
        end associate
    end subroutine write_term

    !> Leaves in the high part all that it can hold.
    elemental subroutine renormalize(high, low)
        real(dp), intent(inout) :: high, low

        real(dp) :: rounded

        rounded = high + low
        low = low - (rounded - high)
        high = rounded
    end subroutine renormalize
end module sparse_partitions
