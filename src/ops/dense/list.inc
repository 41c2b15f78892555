// Convolutions and matrix products.
TWITE_OPERATORS(ConvolutionOperators)
TWITE_OPERATORS(FullyConnectedOperators)
TWITE_OPERATORS(BatchMatMulOperators)
TWITE_OPERATORS(TransposeConvOperators)
TWITE_OPERATORS(Conv3dOperators)
