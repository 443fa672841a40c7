//! The system's allocator, except that blocks with a large alignment are cut from ordinary ones.
//!
//! zlib takes an aligned block of some 350 KB for each git object or piece of history that it compresses. glibc's
//! `posix_memalign` needs a free block a little larger than the one that it hands out, so it cannot reuse the last one
//! once small allocations have taken the slivers at its ends. The heap then grows by a block for every object.

use std::alloc::{GlobalAlloc, Layout, System};

/// What `malloc` gives unasked.
const USUAL_ALIGN: usize = 2 * size_of::<usize>();

pub struct Allocator;

/// An ordinary block with room to align `layout` inside it, after a pointer to the block's start.
fn padded(layout: Layout) -> Option<Layout> {
    Layout::from_size_align(layout.size().checked_add(layout.align())?, USUAL_ALIGN).ok()
}

// SAFETY: every block comes from `System` and goes back to it with the pointer and layout that it came with.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.align() <= USUAL_ALIGN {
            // SAFETY: the caller's promises are passed on.
            return unsafe { System.alloc(layout) };
        }
        // SAFETY: the size is not zero.
        let start = padded(layout).map_or(std::ptr::null_mut(), |padded| unsafe { System.alloc(padded) });
        if start.is_null() {
            return start;
        }
        // SAFETY: the offset is from `USUAL_ALIGN` to `align`, so the pointer fits before it and the size after it.
        unsafe {
            let aligned = start.add(layout.align() - start.addr() % layout.align());
            aligned.cast::<*mut u8>().sub(1).write(start);
            aligned
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: `alloc` made the block with this layout, so if it is padded, its start is stored before it.
        unsafe {
            if layout.align() <= USUAL_ALIGN {
                System.dealloc(block, layout);
            } else if let Some(padded) = padded(layout) {
                System.dealloc(block.cast::<*mut u8>().sub(1).read(), padded);
            }
        }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on, and a new block may be written to its size.
        unsafe {
            if layout.align() <= USUAL_ALIGN {
                return System.alloc_zeroed(layout);
            }
            let block = self.alloc(layout);
            if !block.is_null() {
                block.write_bytes(0, layout.size());
            }
            block
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        // SAFETY: the caller promises that the new size makes a valid layout. The two blocks are distinct.
        unsafe {
            if layout.align() <= USUAL_ALIGN {
                return System.realloc(block, layout, new_size);
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(new_size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, layout.size().min(new_size));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}

#[cfg(test)]
mod tests {
    #[derive(Clone, Copy)]
    #[repr(align(256))]
    struct Aligned(usize);

    #[test]
    fn an_aligned_block_keeps_its_alignment_and_content_as_it_grows() {
        let mut items = Vec::new();
        for number in 0..1000 {
            items.push(Aligned(number));
            assert_eq!(items.as_ptr().addr() % 256, 0);
        }
        assert!(items.iter().map(|item| item.0).eq(0..1000));
    }
}
