// TensorFlow operators that run here without TensorFlow.
TWITE_OPERATORS(FlexTwinOperators)
TWITE_OPERATORS(OtherFlexOperators)
