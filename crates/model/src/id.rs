//! Typed indices, so that one table's index cannot be used on another.

/// Declares an index type, and lets it index a `Vec` of its item.
macro_rules! id {
    ($(#[$doc:meta])* $name:ident => $item:ty) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
        #[repr(transparent)]
        pub struct $name(pub u32);

        impl $name {
            #[inline]
            pub fn new(index: usize) -> Self {
                Self(index as u32)
            }

            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl std::ops::Index<$name> for Vec<$item> {
            type Output = $item;
            #[inline]
            fn index(&self, id: $name) -> &$item {
                &self[id.index()]
            }
        }

        impl std::ops::IndexMut<$name> for Vec<$item> {
            #[inline]
            fn index_mut(&mut self, id: $name) -> &mut $item {
                &mut self[id.index()]
            }
        }
    };
}

id!(TypeId => crate::Type);
id!(ShapeId => crate::Shape);
id!(FunctionId => crate::Function);
id!(ResourceId => crate::Resource);
id!(StubId => crate::Stub);
id!(CalleeId => crate::Callee);
id!(GlobalId => crate::Global);
id!(SourceId => crate::Source);
id!(RoutineId => crate::Routine);
id!(SiteId => crate::Site);
id!(PlaceId => crate::Place);
id!(GoalId => crate::Goal);
